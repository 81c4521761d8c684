# A method as a program: clipped least squares, in base R. The last argument is the exchange folder.
folder <- tail(commandArgs(trailingOnly = TRUE), 1)
read <- function(name) {
  table <- read.delim(file.path(folder, name), check.names = FALSE, na.strings = "", colClasses = "character")
  matrix(as.numeric(as.matrix(table[-1])), nrow(table), dimnames = list(table[[1]], names(table)[-1]))
}
signature <- read("signature.tsv")
bulk <- read("bulk.tsv")[rownames(signature), , drop = FALSE]

shares <- prop.table(t(pmax(qr.solve(signature, bulk), 0)), 1)
write.table(shares, file.path(folder, "proportions.tsv"), sep = "\t", col.names = NA, qmethod = "double")
