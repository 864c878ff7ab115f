INSERT INTO undo_marks
SELECT scope, substr(value, 1, instr(value, char(10)) - 1), substr(value, instr(value, char(10)) + 1)
FROM choices WHERE name = 'taken_back';
