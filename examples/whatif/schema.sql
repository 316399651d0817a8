BEGIN IMMEDIATE;

CREATE TABLE IF NOT EXISTS plans (
    project TEXT, scenario TEXT, part TEXT,
    tonnes REAL, price REAL, hours REAL, wage REAL, crew REAL, fee REAL,
    PRIMARY KEY (project, scenario, part)
);

CREATE TABLE IF NOT EXISTS comparisons (
    project TEXT, scenario TEXT, measure TEXT, part TEXT,
    before REAL, after REAL,
    PRIMARY KEY (project, scenario, measure, part)
);

-- A sample project. In dear-steel the deck's steel costs a quarter more. In
-- night-shift the crews are doubled at a higher wage, and need lighting.
INSERT INTO plans SELECT * FROM (VALUES
    ('bridge', 'baseline',    'piers',    500,  100, 1600, 30,  4, 150000),
    ('bridge', 'baseline',    'deck',     100,  800, 2400, 30,  5, 220000),
    ('bridge', 'dear-steel',  'piers',    500,  100, 1600, 30,  4, 150000),
    ('bridge', 'dear-steel',  'deck',     100, 1000, 2400, 30,  5, 220000),
    ('bridge', 'night-shift', 'piers',    500,  100, 1600, 33,  8, 150000),
    ('bridge', 'night-shift', 'deck',     100,  800, 2400, 33, 10, 220000),
    ('bridge', 'night-shift', 'lighting',   1, 3000,   40, 25,  1,      0)
) WHERE NOT EXISTS (SELECT 1 FROM plans);

COMMIT;
