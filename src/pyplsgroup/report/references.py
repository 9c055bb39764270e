"""The papers that a methods paragraph cites. A step or a penalty names its own."""

PLS = (
    "Wold S, Sjöström M, Eriksson L (2001). PLS-regression: a basic tool of chemometrics. "
    "Chemometrics and Intelligent Laboratory Systems 58(2):109–130."
)
PLS_DA = "Barker M, Rayens W (2003). Partial least squares for discrimination. Journal of Chemometrics 17(3):166–173."
SPARSE_PLS_DA = (
    "Lê Cao K-A, Boitard S, Besse P (2011). Sparse PLS discriminant analysis: biologically relevant feature selection "
    "and graphical displays for multiclass problems. BMC Bioinformatics 12:253."
)
OPLS = (
    "Trygg J, Wold S (2002). Orthogonal projections to latent structures (O-PLS). "
    "Journal of Chemometrics 16(3):119–128."
)
PLS_SVD = (
    "Krishnan A, Williams LJ, McIntosh AR, Abdi H (2011). Partial least squares (PLS) methods for neuroimaging: "
    "a tutorial and review. NeuroImage 56(2):455–475."
)
PCA = (
    "Hotelling H (1933). Analysis of a complex of statistical variables into principal components. "
    "Journal of Educational Psychology 24(6):417–441."
)
SPARSE_PCA = (
    "Shen H, Huang JZ (2008). Sparse principal component analysis via regularized low rank matrix approximation. "
    "Journal of Multivariate Analysis 99(6):1015–1034."
)
CCA = "Hotelling H (1936). Relations between two sets of variates. Biometrika 28(3/4):321–377."
RIDGE_CCA = (
    "Vinod HD (1976). Canonical ridge and econometrics of joint production. Journal of Econometrics 4(2):147–166."
)
DIABLO = (
    "Singh A, Shannon CP, Gautier B, Rohart F, Vacher M, Tebbutt SJ, Lê Cao K-A (2019). DIABLO: an integrative "
    "approach for identifying key molecular drivers from multi-omics assays. Bioinformatics 35(17):3055–3062."
)
ALGORITHM = (
    "Lafaye de Micheaux P, Liquet B, Sutton M (2019). PLS for big data: a unified parallel algorithm for regularised "
    "group PLS. Statistics Surveys 13:119–149."
)
NESTING = (
    "Varma S, Simon R (2006). Bias in error estimation when using cross-validation for model selection. "
    "BMC Bioinformatics 7:91."
)
PERMUTATION = (
    "Phipson B, Smyth GK (2010). Permutation p-values should never be zero: calculating exact p-values when "
    "permutations are randomly drawn. Statistical Applications in Genetics and Molecular Biology 9(1):39."
)
STABILITY = (
    "Meinshausen N, Bühlmann P (2010). Stability selection. "
    "Journal of the Royal Statistical Society, Series B 72(4):417–473."
)
COX_PLS = (
    "Bastien P, Bertrand F, Meyer N, Maumy-Bertrand M (2015). Deviance residuals-based sparse PLS and sparse kernel "
    "PLS regression for censored data. Bioinformatics 31(3):397–404."
)
PREVALIDATION = (
    "Tibshirani RJ, Efron B (2002). Pre-validation and inference in microarrays. "
    "Statistical Applications in Genetics and Molecular Biology 1(1):1."
)
FDR = (
    "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and powerful approach to "
    "multiple testing. Journal of the Royal Statistical Society, Series B 57(1):289–300."
)
BOOTSTRAP = "Efron B (1979). Bootstrap methods: another look at the jackknife. The Annals of Statistics 7(1):1–26."


class Bibliography:
    """Numbers the papers in the order in which they are first cited."""

    def __init__(self) -> None:
        self.cited: list[str] = []

    def cite(self, *papers: str) -> str:
        """Such as " [1, 2]", to follow a word. An empty citation gives nothing."""
        papers = tuple(filter(None, papers))
        self.cited += [paper for paper in dict.fromkeys(papers) if paper not in self.cited]
        numbers = sorted({self.cited.index(paper) + 1 for paper in papers})
        return f" {numbers}" if numbers else ""
