# A model from pyplsgroup. It needs only base R.
#
# `frame` has a row per sample, and the raw values under their own names: read it with check.names = FALSE.
# With scores = TRUE, classes come as a matrix, in which the largest value of a row is its class.
predict_pls <- function(frame, scores = FALSE) {
  frame <- as.data.frame(frame, check.names = FALSE)
  column <- function(name) {
    if (sum(names(frame) == name) != 1) stop("The frame needs one column called ", name, call. = FALSE)
    frame[[name]]
  }
  numbers <- function(names) {
    values <- lapply(names, column)
    is_text <- !vapply(values, function(own) is.numeric(own) || is.logical(own), NA)
    if (any(is_text)) stop("The column ", names[is_text][1], " must hold numbers", call. = FALSE)
    matrix(as.numeric(unlist(values)), nrow(frame), length(names))
  }
  level <- function(name, known) {
    own <- column(name)
    own <- if (is.numeric(own)) sprintf("%.15g", own) else trimws(as.character(own))
    places <- match(own, known)
    if (anyNA(places)) stop("The model does not know the ", name, " ", own[is.na(places)][1], call. = FALSE)
    places
  }
  indicators <- function(name, known) outer(level(name, known), seq_along(known), "==") + 0
  filled <- function(x, fill) replace(x, is.na(x) & !is.nan(x), fill[col(x)[is.na(x) & !is.nan(x)]])
  snv <- function(x) (x - rowMeans(x, na.rm = TRUE)) / apply(x, 1, stats::sd, na.rm = TRUE)
  detrend <- function(x, basis) x - x %*% basis %*% t(basis)
  savgol <- function(x, weights, ends) {
    out <- x
    for (band in seq_along(ends)[-1]) for (j in (ends[band - 1] + 1):ends[band]) {
      before <- min(max(j - 1 - nrow(weights) %/% 2, ends[band - 1]), ends[band] - nrow(weights))
      out[, j] <- x[, before + seq_len(nrow(weights)), drop = FALSE] %*% weights[j - before, ]
    }
    out
  }
  linear <- function(x, by_study) {
    out <- matrix(0, nrow(x), ncol(by_study[[1]]))
    for (k in unique(study)) out[study == k, ] <- x[study == k, , drop = FALSE] %*% by_study[[k]]
    out
  }

  # MODEL

  for (own in blocks) if (!all(is.finite(own))) {
    stop("Row ", which(!is.finite(rowSums(own)))[1], " has a value that is missing or out of range", call. = FALSE)
  }
  if (counts_votes) blocks <- lapply(blocks, function(own) col(own) == max.col(own, "first"))
  total <- Reduce(`+`, Map(`*`, blocks, shares))
  colnames(total) <- outputs
  if (has_classes && !scores) outputs[max.col(total, "first")] else if (ncol(total) == 1) c(total) else total
}
