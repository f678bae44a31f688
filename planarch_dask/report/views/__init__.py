"""One module for each kind of result, named as the result's attribute `kind`. A module has:

- `tables(result) -> list[Table]`, which reads little and does not import matplotlib;
- `panels(result) -> list[Panel]`, the figures of the page;
- `TITLE`, and optionally `notices(result) -> list[str]` for notices beyond the attribute `notices`;
- optionally `HEADLINE`, the names of a few small variables with equal dimensions, which a sweep shows,
  and `sweep_tables(sweep) -> list[Table]` for more.
"""
