# Time rpart() on the columns that rpart.py wrote into the folder, and write each row's leaf.
library(rpart)
setwd(commandArgs(trailingOnly = TRUE)[1])
job <- jsonlite::fromJSON("job.json")
read <- function(name) readBin(name, "double", job$rows)
frame <- data.frame(lapply(setNames(nm = job$columns), read))
for (name in job$factors) frame[[name]] <- factor(as.integer(frame[[name]]))
arguments <- c(list(y ~ ., quote(frame)), job$arguments)
if (file.exists("weight")) arguments$weights <- read("weight")

times <- c()
while (sum(times) < job$budget && length(times) < job$rounds) {
  start <- Sys.time()
  fit <- do.call(rpart, arguments)
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
writeBin(as.double(fit$where), "leaves")
cat(min(times))
