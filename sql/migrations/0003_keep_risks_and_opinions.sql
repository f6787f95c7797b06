alter table audit add column costly text[];
update audit set costly = classes[1:1];

-- Whether markup and quoted history were dealt with before the text was stored. Older text stays
-- as it is, and is cleaned whenever it is read.
alter table inquiries add column is_clean boolean default false;
alter table items add column is_clean boolean default false;

-- Of an unflagged item that was ranked: its risk, and each clue behind it, as a JSON object.
alter table items add column risk double;
alter table items add column clues text;

-- Each clue's weight in the week's ranking, as a JSON object.
alter table weeks add column clue_weights text;

-- One row a request to the LLM, stored before it is sent, so that the weekly cap always holds.
create table opinions (
    week text not null,
    digest text not null, -- of the model and the whole prompt
    answer text -- a class; empty if the reply named none; null if there was no reply
);
