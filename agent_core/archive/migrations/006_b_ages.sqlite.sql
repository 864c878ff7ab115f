UPDATE erased_messages SET at = CAST(strftime('%s', 'now') AS REAL);
UPDATE withdrawals SET at = CAST(strftime('%s', 'now') AS REAL);
UPDATE fences SET at = CAST(strftime('%s', 'now') AS REAL);
