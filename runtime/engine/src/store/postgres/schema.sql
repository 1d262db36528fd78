-- Names and JSON are bytea, since text can hold no NUL and depends on the database's encoding. An index takes only
-- short values, so a session is found by its `chain`: a digest of its policy and its name.

CREATE TABLE aura.format (version integer NOT NULL);

CREATE TABLE aura.ledger (
    position bigint GENERATED ALWAYS AS IDENTITY,
    policy bytea NOT NULL,
    session bytea NOT NULL,
    chain bytea NOT NULL,
    sequence bigint NOT NULL,
    hash bytea NOT NULL,
    at text NOT NULL,
    entry bytea NOT NULL,
    PRIMARY KEY (policy, position),
    UNIQUE (chain, sequence)
);

CREATE TABLE aura.sessions (
    chain bytea PRIMARY KEY,
    policy bytea NOT NULL,
    session bytea NOT NULL,
    length bigint NOT NULL,
    hash bytea NOT NULL,
    position bigint NOT NULL,
    at text NOT NULL,
    pruned bigint NOT NULL DEFAULT 0,
    pruned_hash bytea NOT NULL DEFAULT ''
);

CREATE TABLE aura.used_tools (
    policy bytea,
    digest bytea GENERATED ALWAYS AS (sha256(tool)) STORED,
    declared boolean,
    tool bytea NOT NULL,
    PRIMARY KEY (policy, digest, declared)
);

CREATE SEQUENCE aura.layout_numbers;

CREATE TABLE aura.layouts (
    -- Partly random, so that after a restore a running replica cannot take another version's layout for its own.
    id bigint PRIMARY KEY DEFAULT (nextval('aura.layout_numbers') << 32) + floor(random() * 4294967296)::bigint,
    policy bytea NOT NULL,
    digest bytea NOT NULL,
    -- Null for the layout that appended last. It has taken in everything, and its events need not meet on this row.
    cursor bigint,
    UNIQUE (policy, digest)
);

-- Each layout, with the time of its policy's latest entry.
CREATE VIEW aura.standing AS
SELECT id, cursor, (SELECT at FROM aura.ledger WHERE policy = layouts.policy ORDER BY position DESC LIMIT 1) AS clock
FROM aura.layouts;

CREATE TABLE aura.state (
    layout bigint,
    -- A session's chain, or empty for what sessions share.
    scope bytea,
    -- The row's space in eight bytes, then its key.
    address bytea,
    value bytea NOT NULL,
    PRIMARY KEY (layout, scope, address)
);

CREATE INDEX running_calls ON aura.state (layout, scope) WHERE substr(address, 1, 8) = int8send(2);

CREATE VIEW aura.running AS
SELECT layout, session, value FROM aura.state JOIN aura.sessions ON chain = scope
WHERE substr(address, 1, 8) = int8send(2);

CREATE TABLE aura.notes (
    shelf smallint,
    key text COLLATE "C",
    expires bigint NOT NULL,
    value bytea NOT NULL,
    PRIMARY KEY (shelf, key)
);

-- The condition always holds. It keeps a search by key off this index.
CREATE INDEX expiries ON aura.notes (shelf, expires) WHERE expires IS NOT NULL;

-- The functions save round trips. Each of their statements sees what was committed while an earlier one waited.

-- Takes the lock, if there is one, and reads a run of a scope's rows, from the last that is not after `_near`. The
-- values of large rows are left out. A session's head comes along.
CREATE FUNCTION aura.read_state(
    _lock bigint, _layout bigint, _scope bytea, _near bytea, _limit bigint,
    OUT addresses bytea[], OUT contents bytea[], OUT head_length bigint, OUT head_hash bytea
) LANGUAGE plpgsql AS $$
DECLARE
    _first bytea;
BEGIN
    PERFORM pg_advisory_xact_lock(_lock);
    SELECT address INTO _first FROM aura.state
    WHERE layout = _layout AND scope = _scope AND address <= _near ORDER BY address DESC LIMIT 1;
    SELECT coalesce(array_agg(address ORDER BY address), '{}'), coalesce(array_agg(small ORDER BY address), '{}')
    INTO addresses, contents
    FROM (
        SELECT address, CASE WHEN octet_length(value) <= 2048 THEN value END AS small FROM aura.state
        WHERE layout = _layout AND scope = _scope AND address >= coalesce(_first, '') ORDER BY address LIMIT _limit
    ) AS run;
    SELECT length, hash INTO head_length, head_hash FROM aura.sessions WHERE chain = _scope;
END $$;

-- A null value deletes the row.
CREATE FUNCTION aura.write_state(_layouts bigint[], _scopes bytea[], _addresses bytea[], _values bytea[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    _row record;
BEGIN
    FOR _row IN SELECT * FROM unnest(_layouts, _scopes, _addresses, _values) AS _(layout, scope, address, value) LOOP
        IF _row.value IS NULL THEN
            DELETE FROM aura.state WHERE layout = _row.layout AND scope = _row.scope AND address = _row.address;
        ELSE
            INSERT INTO aura.state VALUES (_row.layout, _row.scope, _row.address, _row.value)
            ON CONFLICT (layout, scope, address) DO UPDATE SET value = excluded.value;
        END IF;
    END LOOP;
END $$;

-- The advisory lock guards a note that does not exist yet, and the row's lock keeps sweeps away.
CREATE FUNCTION aura.read_note(_lock bigint, _shelf smallint, _key text, OUT note bytea) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(_lock);
    SELECT value INTO note FROM aura.notes WHERE shelf = _shelf AND key = _key FOR UPDATE;
END $$;

CREATE FUNCTION aura.write_notes(_shelves smallint[], _keys text[], _expiries bigint[], _values bytea[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO aura.notes SELECT * FROM unnest(_shelves, _keys, _expiries, _values)
    ON CONFLICT (shelf, key) DO UPDATE SET expires = excluded.expires, value = excluded.value;
END $$;

CREATE FUNCTION aura.sweep(_shelves smallint[], _times bigint[], _limit bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    FOR _index IN 1..cardinality(_shelves) LOOP
        DELETE FROM aura.notes WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM aura.notes WHERE shelf = _shelves[_index] AND expires < _times[_index]
            ORDER BY expires LIMIT _limit FOR UPDATE SKIP LOCKED
        ));
    END LOOP;
END $$;

CREATE FUNCTION aura.use_tool(_policy bytea, _tool bytea, _declared boolean) RETURNS void LANGUAGE plpgsql STRICT AS $$
BEGIN
    INSERT INTO aura.used_tools (policy, tool, declared) VALUES (_policy, _tool, _declared) ON CONFLICT DO NOTHING;
END $$;

CREATE FUNCTION aura.append(
    _lock bigint, _policy bytea, _session bytea, _chain bytea, _sequence bigint, _hash bytea, _at text, _entry bytea
) RETURNS void LANGUAGE plpgsql STRICT AS $$
DECLARE
    _position bigint;
BEGIN
    PERFORM pg_advisory_xact_lock_shared(_lock);
    INSERT INTO aura.ledger (policy, session, chain, sequence, hash, at, entry)
    VALUES (_policy, _session, _chain, _sequence, _hash, _at, _entry) RETURNING position INTO _position;
    INSERT INTO aura.sessions VALUES (_chain, _policy, _session, _sequence, _hash, _position, _at)
    ON CONFLICT (chain) DO UPDATE SET length = _sequence, hash = _hash, position = _position, at = _at;
END $$;

-- A position behind which no entry of the policy can still appear.
CREATE FUNCTION aura.horizon(_lock bigint, _policy bytea, OUT horizon bigint) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(_lock);
    SELECT coalesce(max(position), 0) INTO horizon FROM aura.ledger WHERE policy = _policy;
    -- Leaving the block by an exception frees the lock at once.
    RAISE SQLSTATE 'AU001';
EXCEPTION WHEN SQLSTATE 'AU001' THEN
END $$;
