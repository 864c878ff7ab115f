DELETE FROM choices
WHERE scope = 'hermes' OR name IN ('withdrawn', 'admin_code', 'taken_back', 'compress_after');
