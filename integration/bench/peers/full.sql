-- A full extract: find what differs, close it, and insert the shortened and the new rows.
ANALYZE stage;
CREATE TEMP TABLE changed AS
SELECT h.row_id, s.*
FROM stage s
FULL JOIN (SELECT ctid AS row_id, * FROM history WHERE tdate_to = '9999-12-31' AND bdate_to = '9999-12-31' AND :share) h ON h.id = s.id
WHERE (s.id, s.name, s.email, s.city, s.status, s.amount, s.quantity, s.score, s.is_open, s.since, s.updated_at, s.note)
    IS DISTINCT FROM (h.id, h.name, h.email, h.city, h.status, h.amount, h.quantity, h.score, h.is_open, h.since, h.updated_at, h.note);

WITH closed AS (
    UPDATE history SET tdate_to = :'now'::timestamptz - interval '1 ms'
    WHERE ctid = ANY (ARRAY(SELECT row_id FROM changed WHERE row_id IS NOT NULL)) RETURNING *)
INSERT INTO history
SELECT bsk, bdomain, bdate_from, :'day'::date - 1, :'now', '9999-12-31', :columns FROM closed;

INSERT INTO history
SELECT md5('main' || id)::uuid, 'main', :'day', '9999-12-31', :'now', '9999-12-31', :columns FROM changed WHERE id IS NOT NULL;
