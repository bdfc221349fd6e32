# Fit partykit's ctree of depth 3. Print its leaves, and then its prediction of each test row.
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[1], stringsAsFactors = TRUE, na.strings = "")
if (arguments[3] == "True") rows$y <- factor(rows$y)
train <- seq_len(as.integer(arguments[2]))
fit <- partykit::ctree(y ~ ., rows[train, ], control = partykit::ctree_control(maxdepth = 3))
cat(partykit::width(fit), as.character(predict(fit, rows[-train, ])), sep = "\n")
