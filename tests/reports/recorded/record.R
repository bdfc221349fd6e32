# Writes a small random data set and R's reports on it. Run from this folder: Rscript record.R
library(rpart)
set.seed(3)
n <- 150
d <- data.frame(
  age = round(runif(n, 18, 80), 1),
  Income = round(rlnorm(n, 10, 0.5)),
  region = factor(sample(c("east", "north", "south", "west"), n, TRUE)),
  years = round(runif(n, 0.5, 6), 2)
)
signal <- 60 - d$age + 25 * (d$region %in% c("north", "west")) + d$Income / 2000
d$spend <- round(100 * (signal + rnorm(n, 0, 8)), 2)
d$tier <- c("low", "middle", "high")[cut(d$spend, quantile(d$spend, 0:3 / 3), include.lowest = TRUE)]
d$claims <- rpois(n, d$years * exp(signal / 40) / 2)
d$age[sample(n, 12)] <- NA
d$spend[1:2] <- NA
write.csv(d, "data.csv", row.names = FALSE, quote = FALSE, na = "")

record <- function(name, formula, ...) {
  fit <- rpart(formula, d, xval = 0, maxdepth = 2, ...)
  fit$call <- NULL
  text <- c(capture.output(print(fit)), capture.output(printcp(fit)), capture.output(summary(fit)))
  writeLines(text, paste0(name, ".txt"))
}
record("anova", spend ~ age + Income + region)
record("class", tier ~ age + Income + region, parms = list(split = "information"))
record("poisson", cbind(years, claims) ~ age + Income + region)
