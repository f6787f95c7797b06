"""Getting items labelled, blind, through the page, spreadsheets and Label Studio."""
