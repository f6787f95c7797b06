-- Every timestamp is UTC.

-- One row: what must not change under the stored batches.
create table audit (
    code text not null, -- starts every token, so that another audit's file is recognised
    seed bigint not null,
    timezone text not null,
    classes text[] not null -- the costly class first
);

-- One row a week that was pulled: its counts at the source and the gate's findings.
create table weeks (
    week text primary key,
    pulled_at timestamp not null,
    source_rows bigint not null,
    inquiries bigint not null,
    flagged bigint not null,
    repeats bigint not null,
    no_id bigint not null,
    no_verdict bigint not null,
    unknown_verdict bigint not null,
    bad_score bigint not null,
    no_text bigint not null,
    quiet_hours double not null, -- from the last inquiry to the end of the week
    model_version text, -- the one that gave most verdicts
    problems text[] not null,
    is_accepted boolean not null, -- drawn in spite of its problems
    late_rows bigint not null default 0
);

-- One row an inquiry kept from a drawn week's pull. No key: it would slow the load several times.
create table inquiries (
    week text not null,
    id text not null,
    position integer not null, -- by salted hash within the week's flagged or unflagged group
    created_at timestamp not null,
    text text,
    verdict text,
    is_flagged boolean not null,
    score double,
    model_version text,
    segments text -- a JSON object
);

-- One row a batch. A weekly batch is named after its week.
create table batches (
    batch text primary key,
    kind text not null, -- weekly, imported, unsampled, spot_check or calibration
    week text,
    is_backfill boolean not null,
    drawn_at timestamp not null,
    deadline_at timestamp not null,
    has_second_look boolean not null,
    definition text not null -- JSON: the classes, guideline, costs and sampling in force
);

-- One row a stratum of a batch. Stratum 0 is the flagged inquiries.
create table strata (
    batch text not null,
    stratum integer not null,
    size double not null, -- inquiries in the source
    pulled bigint not null,
    sampled bigint not null
);

-- One row an inquiry in a batch, copied as it was at the draw.
create table items (
    batch text not null,
    id text not null,
    token text not null, -- what a lead rules on
    stratum integer,
    inclusion_probability double,
    created_at timestamp not null,
    text text,
    verdict text,
    is_flagged boolean not null,
    score double,
    model_version text,
    segments text
);

-- One row a request that a reviewer label an item.
create table assignments (
    token text not null,
    batch text not null,
    id text not null,
    reviewer text not null,
    purpose text not null, -- first, overlap or second_look
    assigned_at timestamp not null,
    withdrawn_at timestamp
);

-- One row an act of a reviewer or lead. Rows are only ever added.
create sequence label_event_numbers;
create table label_events (
    number bigint not null default nextval('label_event_numbers'),
    token text not null, -- an assignment's, or for a lead's act an item's
    batch text not null,
    id text not null,
    person text not null,
    kind text not null, -- label, skip, undo, adjudication or correction
    label text,
    cause text, -- of a disagreement: guideline_gap, ambiguous_boundary or class_imbalance
    note text,
    channel text not null,
    recorded_at timestamp not null
);

-- One row a decision, which holds from its first week. Rows are only ever added.
create sequence decision_numbers;
create table decisions (
    number bigint not null default nextval('decision_numbers'),
    kind text not null, -- floor, baseline, new_baseline or change
    first_week text not null,
    floor double,
    weeks text[], -- the weeks that make up a baseline
    note text,
    recorded_at timestamp not null
);

-- One row a change of state on a topic. Without a message, there is nothing to send.
create sequence alert_numbers;
create table outbox (
    number bigint not null default nextval('alert_numbers'),
    topic text not null,
    state text not null,
    week text,
    message text,
    created_at timestamp not null,
    expires_at timestamp,
    sent_at timestamp,
    retry_at timestamp,
    refused_by text, -- a digest of the webhook that refused it
    error text
);

-- One row a private link to the review page.
create table links (
    digest text not null,
    person text not null,
    created_at timestamp not null,
    revoked_at timestamp,
    revealed_at timestamp not null -- when it last opened a page that shows verdicts
);

-- One row an inquiry whose text must never be stored again.
create table erasures (
    id text not null,
    erased_at timestamp not null
);
