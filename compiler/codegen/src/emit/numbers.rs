//! Sums and comparisons of numbers, as 128-bit arithmetic on two halves. Products and quotients need 256 bits, and
//! are left to the host.

use aura_contract::{Builtin, Decimal, Value};
use aura_ir::{Expr, ExprKind, Type};

use super::Emitter;
use super::expr::Form;

/// A number that code can read as often as it needs.
#[derive(Clone, Copy)]
enum Operand {
    Constant(i128),
    Locals { low: u32, high: u32 },
}

impl Emitter<'_, '_> {
    /// Emits the operation if its operands are held by code, and says what it leaves.
    pub fn arithmetic(&mut self, builtin: Builtin, operands: &[Expr]) -> Option<Form> {
        let numeric = operands.iter().all(|operand| operand.ty.is_numeric());
        let (left, right) = match (builtin, operands) {
            (Builtin::Equal, [left, right]) if left.ty == Type::Bool && right.ty == Type::Bool => {
                self.value(left, Form::Bool);
                self.value(right, Form::Bool);
                self.code.op().i32_eq();
                return Some(Form::Bool);
            }
            (Builtin::Negate, [operand]) if numeric => (Operand::Constant(0), self.operand(operand)),
            (
                Builtin::Equal | Builtin::Less | Builtin::LessOrEqual | Builtin::Add | Builtin::Subtract,
                [left, right],
            ) if numeric => (self.operand(left), self.operand(right)),
            _ => return None,
        };
        match builtin {
            Builtin::Equal => self.equal(left, right),
            Builtin::Less => self.less(left, right),
            Builtin::LessOrEqual => {
                self.less(right, left);
                self.code.op().i32_eqz();
            }
            _ => {
                if builtin == Builtin::Add {
                    self.add(left, right)
                } else {
                    self.subtract(left, right)
                }
                self.check_range();
                return Some(Form::Number);
            }
        }
        Some(Form::Bool)
    }

    pub fn number_constant(&mut self, units: i128) {
        self.low(Operand::Constant(units));
        self.high(Operand::Constant(units));
    }

    fn operand(&mut self, expr: &Expr) -> Operand {
        if let ExprKind::Literal(Value::Number(number)) = &expr.kind {
            return Operand::Constant(number.units());
        }
        self.value(expr, Form::Number);
        self.store_number()
    }

    fn store_number(&mut self) -> Operand {
        let high = self.code.store_wide();
        Operand::Locals { low: self.code.store_wide(), high }
    }

    fn low(&mut self, operand: Operand) {
        match operand {
            Operand::Constant(units) => self.code.op().i64_const(units as i64),
            Operand::Locals { low, .. } => self.code.op().local_get(low),
        };
    }

    fn high(&mut self, operand: Operand) {
        match operand {
            Operand::Constant(units) => self.code.op().i64_const((units >> 64) as i64),
            Operand::Locals { high, .. } => self.code.op().local_get(high),
        };
    }

    fn lows(&mut self, left: Operand, right: Operand) {
        self.low(left);
        self.low(right);
    }

    fn highs(&mut self, left: Operand, right: Operand) {
        self.high(left);
        self.high(right);
    }

    fn equal(&mut self, left: Operand, right: Operand) {
        self.lows(left, right);
        self.code.op().i64_eq();
        self.highs(left, right);
        self.code.op().i64_eq().i32_and();
    }

    fn less(&mut self, left: Operand, right: Operand) {
        self.lows(left, right);
        self.code.op().i64_lt_u();
        self.highs(left, right);
        self.code.op().i64_lt_s();
        self.highs(left, right);
        self.code.op().i64_eq().select();
    }

    fn add(&mut self, left: Operand, right: Operand) {
        self.lows(left, right);
        self.code.op().i64_add();
        let low = self.code.store_wide();
        self.code.op().local_get(low);
        self.highs(left, right);
        self.code.op().i64_add().local_get(low);
        self.low(left);
        self.code.op().i64_lt_u().i64_extend_i32_u().i64_add();
    }

    fn subtract(&mut self, left: Operand, right: Operand) {
        self.lows(left, right);
        self.code.op().i64_sub();
        self.highs(left, right);
        self.code.op().i64_sub();
        self.lows(left, right);
        self.code.op().i64_lt_u().i64_extend_i32_u().i64_sub();
    }

    /// Fails if the number on the stack is out of range. A sum that wrapped around 2^127 lands beyond 1.4 * 10^38 on
    /// the other side, so it fails too.
    fn check_range(&mut self) {
        let number = self.store_number();
        self.less(Operand::Constant(-Decimal::LIMIT), number);
        self.less(number, Operand::Constant(Decimal::LIMIT));
        self.code.op().i32_and();
        self.fail_unless();
        self.low(number);
        self.high(number);
    }
}
