# Usage: Rscript survfit.R problems.json answers.json
# Writes down the Kaplan-Meier curve and the median of each set of rows.
suppressMessages({library(survival); library(jsonlite)})

answer <- function(rows) {
  fit <- survfit(Surv(unlist(rows$time), unlist(rows$status)) ~ 1, weights = unlist(rows$weight))
  list(time = I(fit$time), survival = I(fit$surv), median = unname(summary(fit)$table["median"]))
}

paths <- commandArgs(trailingOnly = TRUE)
answers <- lapply(read_json(paths[1]), answer)
write_json(answers, paths[2], auto_unbox = TRUE, digits = I(15), na = "null")
