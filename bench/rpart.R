# Read the columns that rpart.py wrote into the folder. Then, for each line of input, time
# rpart() and write each row's leaf.
library(rpart)
setwd(commandArgs(trailingOnly = TRUE)[1])
job <- jsonlite::fromJSON("job.json")
read <- function(name) readBin(name, "double", job$rows)
frame <- data.frame(lapply(setNames(nm = job$columns), read))
for (name in job$factors) frame[[name]] <- factor(as.integer(frame[[name]]))
arguments <- c(list(y ~ ., quote(frame)), job$arguments)
if (file.exists("weight")) arguments$weights <- read("weight")

cat("ready\n")
orders <- file("stdin", "r")
while (length(readLines(orders, 1))) {
  start <- Sys.time()
  fit <- do.call(rpart, arguments)
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  writeBin(as.double(fit$where), "leaves")
  cat(seconds, "\n")
}
