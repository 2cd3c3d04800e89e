-- Changes over one or more days: drop those that change nothing, and chain the rest.
ANALYZE stage;
CREATE TEMP TABLE changed AS
SELECT *, lead(day - 1, 1, '9999-12-31') OVER w AS until, row_number() OVER w = 1 AS earliest
FROM (
    SELECT s.*, h.ctid AS row_id,
        lag(ROW(s.name, s.email, s.city, s.status, s.amount, s.quantity, s.score, s.is_open, s.since, s.updated_at, s.note), 1,
            ROW(h.name, h.email, h.city, h.status, h.amount, h.quantity, h.score, h.is_open, h.since, h.updated_at, h.note))
            OVER (PARTITION BY s.id ORDER BY s.day)
        IS DISTINCT FROM ROW(s.name, s.email, s.city, s.status, s.amount, s.quantity, s.score, s.is_open, s.since, s.updated_at, s.note) AS differs
    FROM stage s
    LEFT JOIN history h ON h.id = s.id AND h.tdate_to = '9999-12-31' AND h.bdate_to = '9999-12-31') c
WHERE differs
WINDOW w AS (PARTITION BY id ORDER BY day);
ANALYZE changed;

WITH closed AS (
    UPDATE history h SET tdate_to = :'now'::timestamptz - interval '1 ms'
    FROM changed c WHERE h.ctid = c.row_id AND c.earliest RETURNING h.*, c.day)
INSERT INTO history
SELECT bsk, bdomain, bdate_from, day - 1, :'now', '9999-12-31', :columns FROM closed;

INSERT INTO history
SELECT md5('main' || id)::uuid, 'main', day, until, :'now', '9999-12-31', :columns FROM changed;
