"""From a snapshot to the typed results that the faces show. Nothing here uses the store."""
