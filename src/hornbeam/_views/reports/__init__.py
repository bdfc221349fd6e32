"""Text reports in the layouts of R's rpart."""
