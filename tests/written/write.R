# Writes the R files that tests/test_objects.py reads. Run it in this folder.
x <- matrix(sin(1:24), 6, dimnames = list(paste0("s", 1:6), c("a", "b", "c", "é")))
group <- factor(rep(c("10", "2"), 3), levels = c("2", "10", "unused"))
saveRDS(x, "matrix.rds")
saveRDS(t(x), "turned.rds", version = 2, compress = "xz")
saveRDS(Matrix::Matrix(pmax(x, 0), sparse = TRUE), "sparse.rds", compress = FALSE)
saveRDS(setNames(group, rownames(x))[6:1], "factor.rds")
saveRDS(matrix(c(1:5, NA), 3, dimnames = list(c(1e5, 0.1 + 0.2, 1 / 3), 100000:99999)), "integers.rds")

frame <- data.frame(y = cos(1:6), group, row.names = rownames(x))
frame$NIR <- I(x)
saveRDS(frame, "frame.rds")
gaps <- data.frame(
  id = c("p", "q", "r"), real = c(1.5, NA, NaN), whole = c(NA, 2L, 3L), flag = c(TRUE, NA, FALSE),
  text = c("u", NA, "NA"), kind = factor(c(NA, "k", "l")), day = as.Date(c("2020-02-29", NA, "1969-12-31"))
)
saveRDS(gaps, "gaps.rds")

saveRDS(data.frame(a = 1:2, nested = I(list(1:2, 3:4))), "nested.rds")
genes <- data.frame(gene = colnames(x), pathway = c("P", "P", "Q", "Q"), Length = 1:4, t(x), row.names = NULL)
saveRDS(genes, "genes.rds")

study <- list(gene = x, lipid = data.frame(a = 6:1, z = 1:6), group = group)
shuffled <- list(one = x, other = x[6:1, ])
run <- function() stop("never")
save(study, shuffled, run, file = "workspace.RData")
save(study, file = "study.rda", compress = "bzip2")
