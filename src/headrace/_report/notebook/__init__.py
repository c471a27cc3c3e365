"""Results and progress in a notebook: the views of the report, as HTML and SVG that need no script."""
