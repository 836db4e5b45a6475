"""The colours of figures and pages: Okabe and Ito's colour-blind-safe set, then two of Tol's."""

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255")
GREY = "#9AA0A6"
MUTED = "#5F6368"
INK = "#202124"
