package payment

default allow := false

allow if {
	input.amount > 0
	input.amount <= 500
	endswith(input.recipient, "@corp.example")
	input.currency in {"EUR", "USD"}
}
