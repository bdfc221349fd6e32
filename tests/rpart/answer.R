# Usage: Rscript answer.R problems.json answers.json
# Fits each problem of tests/support/r_problems.py and writes down what rpart says about it.
suppressMessages({library(rpart); library(survival); library(jsonlite)})

vector_of <- function(values) unlist(lapply(values, function(v) if (is.null(v)) NA else v))

frame_of <- function(columns, factors) {
  frame <- as.data.frame(lapply(columns, vector_of))
  for (name in intersect(names(factors), names(frame))) {
    about <- factors[[name]]
    frame[[name]] <- factor(frame[[name]], unlist(about$levels), ordered = about$ordered)
  }
  frame
}

fit_of <- function(problem, frame) {
  arguments <- problem$arguments
  for (name in intersect(names(arguments), c("weights", "cost", "xval")))
    arguments[[name]] <- unlist(arguments[[name]])
  if (!is.null(arguments$parms$prior)) {
    # rpart wants a sum of exactly 1.
    prior <- unlist(arguments$parms$prior)
    prior <- round(prior * 2^50) / 2^50
    prior[1] <- 1 - sum(prior[-1])
    arguments$parms$prior <- prior
  }
  if (!is.null(arguments$parms$loss))
    arguments$parms$loss <- do.call(rbind, lapply(arguments$parms$loss, unlist))
  do.call(rpart, c(list(as.formula(problem$formula), frame), arguments))
}

split_of <- function(fit, row) {
  split <- as.list(fit$splits[row, ])
  name <- rownames(fit$splits)[row]
  by_level <- split$ncat > 1
  sides <- if (by_level) {
    paste(c("L", "-", "R")[fit$csplit[split$index, seq_len(split$ncat)]], collapse = "")
  } else if (split$ncat < 0) "<" else ">="
  list(feature = name, sides = sides, cut = if (by_level) 0 else split$index,
       score = split$improve, n = split$count, adjusted = if (is.na(split$adj)) 0 else split$adj)
}

nodes_of <- function(fit) {
  table <- fit$frame
  nodes <- list()
  row <- 0
  for (i in seq_len(nrow(table))) {
    n_primaries <- if (table$var[i] == "<leaf>") 0 else 1 + table$ncompete[i]
    rows <- row + seq_len(n_primaries + table$nsurrogate[i])
    splits <- lapply(rows, function(r) split_of(fit, r))
    row <- row + length(rows)
    nodes[[rownames(table)[i]]] <- list(
      n = table$n[i], risk = table$dev[i], value = table$yval[i],
      primaries = splits[seq_along(splits) <= n_primaries],
      surrogates = splits[seq_along(splits) > n_primaries])
  }
  nodes
}

answer <- function(problem) {
  frame <- frame_of(problem$data, problem$factors)
  fit <- fit_of(problem, frame)
  found <- list(nodes = nodes_of(fit))
  if (is.null(problem$new)) return(found)
  c(found, list(
    exposure = if (fit$method == "exp") unname(fit$y[, 1]),
    n_dropped = length(fit$na.action),
    cp_table = unname(fit$cptable),
    importance = as.list(fit$variable.importance),
    predictions = unname(predict(fit, frame_of(problem$new, problem$factors))),
    text = capture.output(print(fit)),
    pruned = I(as.integer(rownames(prune(fit, cp = problem$prune_cp)$frame)))))
}

paths <- commandArgs(trailingOnly = TRUE)
write_json(lapply(read_json(paths[1]), answer), paths[2], auto_unbox = TRUE, digits = I(15))
