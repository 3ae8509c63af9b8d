-- Times are nanoseconds, instants count from the Unix epoch, and NULL is unknown.
-- docs/reference/exports.md explains the tables.
PRAGMA user_version = 1;

CREATE TABLE meta (name TEXT NOT NULL, value TEXT NOT NULL);

CREATE TABLE processes (
    id INTEGER PRIMARY KEY, host TEXT, pid INTEGER, rank INTEGER, title TEXT, timer TEXT, ended TEXT, path TEXT
);

CREATE TABLE devices (
    id INTEGER PRIMARY KEY, host TEXT, ordinal INTEGER, name TEXT, busy_ns INTEGER, span_ns INTEGER
);

CREATE TABLE kernels (id TEXT PRIMARY KEY, name TEXT NOT NULL, short_name TEXT NOT NULL, symbol TEXT NOT NULL);

CREATE TABLE operators (
    id TEXT PRIMARY KEY, source TEXT NOT NULL, name TEXT NOT NULL, overload TEXT, arguments TEXT,
    flops INTEGER, bytes INTEGER
);

CREATE TABLE arguments (
    operator TEXT NOT NULL REFERENCES operators, position INTEGER NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL,
    dtype TEXT, shape TEXT, strides TEXT, PRIMARY KEY (operator, position)
);

CREATE TABLE ranges (id INTEGER PRIMARY KEY, parent INTEGER REFERENCES ranges, name TEXT NOT NULL, path TEXT NOT NULL);

CREATE TABLE graphs (id TEXT PRIMARY KEY, label TEXT, nodes INTEGER);

CREATE TABLE frames (
    stack INTEGER NOT NULL, depth INTEGER NOT NULL, file TEXT, function TEXT, position INTEGER,
    PRIMARY KEY (stack, depth)
);

CREATE TABLE sites (
    id INTEGER PRIMARY KEY, process INTEGER NOT NULL REFERENCES processes, device INTEGER REFERENCES devices,
    kind TEXT NOT NULL, name TEXT, kernel TEXT REFERENCES kernels, operator TEXT REFERENCES operators,
    outer_operators TEXT, library_calls TEXT, range INTEGER REFERENCES ranges, graph TEXT REFERENCES graphs,
    python_stack INTEGER, native_stack INTEGER, bucket TEXT, grid TEXT, block TEXT,
    launched INTEGER NOT NULL, timed INTEGER NOT NULL, total_ns INTEGER, min_ns INTEGER, p50_ns INTEGER,
    p99_ns INTEGER, max_ns INTEGER, bytes INTEGER, estimate_ns INTEGER, error_ns INTEGER
);

CREATE TABLE timeline (
    site INTEGER NOT NULL REFERENCES sites, start_ns INTEGER NOT NULL, duration_ns INTEGER NOT NULL,
    launch_ns INTEGER, thread INTEGER, stream INTEGER, correlation INTEGER, bytes INTEGER
);

CREATE VIEW kernel_totals AS
SELECT kernels.id, kernels.name, max(sum(launched), sum(timed)) AS count, sum(total_ns) AS total_ns,
    min(min_ns) AS min_ns, max(max_ns) AS max_ns, sum(estimate_ns) AS estimate_ns
FROM sites JOIN kernels ON kernels.id = sites.kernel
GROUP BY kernels.id ORDER BY sum(estimate_ns) DESC;

CREATE VIEW executions AS
SELECT sites.process, sites.device, stream, sites.kind, coalesce(kernels.name, sites.name) AS name, bucket,
    operators.name AS operator, operators.arguments, start_ns, duration_ns, timeline.bytes, site
FROM timeline JOIN sites ON sites.id = timeline.site
LEFT JOIN kernels ON kernels.id = sites.kernel
LEFT JOIN operators ON operators.id = sites.operator
WHERE sites.kind IN ('kernel', 'copy', 'graph');
