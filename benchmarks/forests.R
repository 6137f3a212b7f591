# Times one R forest for benchmarks/forests.py, on one thread.
# Arguments: the peer, the number of trees, and a folder with train.bin and test.bin (rows of features, time, event).
# Prints CPU seconds to fit and to predict, and leaves a tree; writes each test row's restricted mean to lifetime.bin.
suppressMessages(library(survival))
arguments <- commandArgs(trailingOnly = TRUE)
peer <- arguments[1]
n_trees <- as.integer(arguments[2])
folder <- arguments[3]
n_features <- 30
days <- 1:250

read_rows <- function(name) {
  path <- file.path(folder, name)
  rows <- as.data.frame(matrix(readBin(path, "double", file.size(path) / 8), ncol = n_features + 2, byrow = TRUE))
  setNames(rows, c(paste0("x", 1:n_features), "time", "event"))
}
cpu <- function(work) sum(system.time(work)[c("user.self", "sys.self")])
train <- read_rows("train.bin")
test <- read_rows("test.bin")[1:n_features]

if (peer == "partykit") {
  suppressMessages(library(partykit))
  control <- ctree_control(testtype = "Univariate", mincriterion = 0, minsplit = 40, minbucket = 20, saveinfo = FALSE)
  set.seed(1)
  fit <- cpu(forest <- cforest(Surv(time, event) ~ ., train, ntree = n_trees, mtry = 6, control = control))
  predicting <- cpu(curves <- predict(forest, test, type = "prob"))
  lifetime <- sapply(curves, function(curve) sum(c(1, curve$surv)[findInterval(days, curve$time) + 1]))
  leaves <- mean(sapply(forest$nodes, width))
} else {
  library(ranger)
  x <- as.matrix(train[1:n_features])
  y <- Surv(train$time, train$event)
  # At its default alpha of 0.5 ranger stops splitting early. At 1 it grows whole trees, as the other forests do.
  alpha <- if (peer == "ranger") 1 else 0.5
  grow <- function(...) {
    ranger(x = x, y = y, splitrule = "maxstat", alpha = alpha, mtry = 6, replace = FALSE, oob.error = FALSE,
           num.threads = 1, seed = 1, verbose = FALSE, ...)
  }
  invisible(loadNamespace("Matrix"))
  # Its fixed cost is taken off, so that a few trees stand fairly for many.
  fixed <- cpu(grow(num.trees = 1, min.node.size = nrow(x)))
  fit <- cpu(forest <- grow(num.trees = n_trees, min.node.size = 40)) - fixed
  predicting <- cpu(curves <- predict(forest, test, num.threads = 1, verbose = FALSE))
  lifetime <- rowSums(cbind(1, curves$survival)[, findInterval(days, curves$unique.death.times) + 1])
  leaves <- mean(lengths(forest$forest$split.varIDs) + 1) / 2
}
writeBin(as.double(lifetime), file.path(folder, "lifetime.bin"))
cat(fit, predicting, leaves, "\n")
