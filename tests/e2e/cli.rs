//! The commands as a user runs them.

mod build;
mod check;
mod replay;

const REFUNDS: &str = r#"policy refunds

node get_order(order_id: string) -> { status: string, total: number }

@billable
node refund(order_id: string, amount: number) {
  let order = last(c for c in succeeded get_order if c.args.order_id == args.order_id).result
    else "Look the order up first."
  require covered: args.amount > 0 and args.amount <= order.total
  once per args.order_id
  ask large: args.amount > 200
}
"#;

/// Its claim is false, but only in a session far too long to show.
const UNKNOWN: &str = "policy long\nnode a()\nprove stable: always count(started a) < 1_000_000_000\n";
