UPDATE erased_messages SET at = extract(epoch FROM now());
UPDATE withdrawals SET at = extract(epoch FROM now());
UPDATE fences SET at = extract(epoch FROM now());
