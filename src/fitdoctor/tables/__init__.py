"""From a file to typed columns. `fitdoctor.tables.read` is the way in."""
