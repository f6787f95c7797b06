-- A stratum's meaning: the shares of its group's ranking at which it starts and ends.
alter table strata add column rank_from double default 0;
alter table strata add column rank_to double default 1;

-- Format 1 had one design for each number of strata, and a design's last stratum is never empty.
update strata
set rank_from = designs.edges[strata.stratum], rank_to = designs.edges[strata.stratum + 1]
from (
    select
        batch,
        case max(stratum)
            when 6 then [0, 0.01, 0.03, 0.07, 0.14, 0.3, 1]
            when 5 then [0, 0.015, 0.05, 0.12, 0.3, 1]
            when 4 then [0, 0.025, 0.1, 0.3, 1]
            when 2 then [0, 0.1, 1]
            else [0, 1]
        end as edges
    from strata
    group by batch
) as designs
where strata.batch = designs.batch and strata.stratum > 0;

-- A check is a copy of an earlier, settled miss. It tests the reviewer and enters no estimate.
alter table items add column is_check boolean default false;

-- When the item's text was erased or expired. From then on nobody can be asked to label it.
alter table items add column erased_at timestamp;

update items
set erased_at = erasures.erased_at, segments = '{}'
from erasures
where items.id = erasures.id;

update inquiries set segments = '{}' where id in (select id from erasures);

update items
set erased_at = batches.deadline_at
from batches
where
    items.batch = batches.batch
    and items.erased_at is null
    and items.batch not in (select batch from items where text is not null);

-- What a week's pulled scores say about its verdicts. Null without scores.
alter table weeks add column off_threshold double; -- see metrics.hints.off_threshold
alter table weeks add column top_score double; -- of the flagged inquiries, from 0 to 1

-- One row the first time that a person could see an inquiry's verdict, or another's label of it.
create table reveals (
    person text not null,
    id text not null,
    revealed_at timestamp not null
);

-- Format 1 kept only when a link last opened such a page. That page could show the batches that
-- the person had finished, once everyone had or the deadline had passed.
insert into reveals
with visits as (
    select person, max(revealed_at) as revealed_at
    from links
    where revealed_at > created_at + interval 1 second
    group by person
),

answered as (
    select assignments.batch, assignments.id, reviewer, assigned_at, min(recorded_at) as answered_at
    from assignments
    left join label_events using (token)
    where withdrawn_at is null
    group by token, assignments.batch, assignments.id, reviewer, assigned_at
),

shown as (
    select person, batch, revealed_at
    from visits
    cross join answered
    join batches using (batch)
    group by person, batch, revealed_at
    having bool_and(
        coalesce(answered_at <= revealed_at, false)
        or (deadline_at <= revealed_at and (reviewer <> person or assigned_at > revealed_at))
    )
)

select person, id, min(revealed_at)
from shown
join answered using (batch)
where answered_at <= revealed_at
group by person, id;

alter table links drop column revealed_at;
