# Time bayesm's hierarchical logit on a long file of choices: Rscript bayesm.R FILE DRAWS
# It prints the seconds, and NaN for the log-likelihood, which a sampler does not maximise.

given <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(given[1])
terms <- setdiff(names(rows), c("person", "task", "item", "chosen"))
offered <- length(unique(rows$item))
people <- lapply(split(rows, rows$person), function(own) {
  list(y = (which(own$chosen == 1) - 1) %% offered + 1, X = as.matrix(own[terms]))
})
set.seed(0)
seconds <- system.time(invisible(capture.output(
  fitted <- bayesm::rhierMnlRwMixture(
    Data = list(p = offered, lgtdata = unname(people)),
    Prior = list(ncomp = 1),
    Mcmc = list(R = as.integer(given[2]), keep = 10, nprint = 0)
  )
)))
cat(seconds[["elapsed"]], "NaN\n")
