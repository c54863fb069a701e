package locale

// digitOptions are ECMA-402's. A count of significant digits is 0 when it isn't used.
type digitOptions struct {
	MinInteger     int    `json:"minimumIntegerDigits"`
	MinFraction    int    `json:"minimumFractionDigits"`
	MaxFraction    int    `json:"maximumFractionDigits"`
	MinSignificant int    `json:"minimumSignificantDigits"`
	MaxSignificant int    `json:"maximumSignificantDigits"`
	Mode           string `json:"roundingMode"`
	Increment      int    `json:"roundingIncrement"`
	Priority       string `json:"roundingPriority"`
	TrailingZeros  string `json:"trailingZeroDisplay"`
}

// A figure is a number as it is shown: rounded, and with a count of decimals that may include final zeros.
type figure struct {
	decimal
	decimals int
}

func (o digitOptions) round(d decimal) figure {
	f, isSignificant := o.bySignificance(d)
	if !isSignificant {
		f = figure{d.rounded(-o.MaxFraction, max(o.Increment, 1), o.Mode), o.MinFraction}
	}
	if o.TrailingZeros == "stripIfInteger" && f.fractionDigits() == 0 {
		f.decimals = 0
	}
	f.decimals = max(f.decimals, f.fractionDigits())
	return f
}

// bySignificance rounds to significant digits, and says whether the options prefer that to fraction digits.
func (o digitOptions) bySignificance(d decimal) (f figure, preferred bool) {
	if o.MaxSignificant == 0 {
		return f, false
	}
	d = d.rounded(d.magnitude()-o.MaxSignificant+1, 1, o.Mode)
	f = figure{d, o.MinSignificant - d.magnitude() - 1}
	isFiner := d.magnitude()-o.MaxSignificant+1 <= -o.MaxFraction
	switch o.Priority {
	case "morePrecision":
		return f, isFiner
	case "lessPrecision":
		return f, !isFiner
	}
	return f, true
}
