INSERT INTO undo_marks
SELECT scope, split_part(value, chr(10), 1), split_part(value, chr(10), 2)
FROM choices WHERE name = 'taken_back';
