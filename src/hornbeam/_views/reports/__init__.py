"""Text reports in the layouts of R's rpart, and the report as a page."""
