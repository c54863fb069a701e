package locale

// cardinal gives the category of a count, or "" for a language that isn't known.
func cardinal(language string, f figure) string {
	whole, fraction, n := f.whole(), f.fraction(), f.exactly()
	// bare is the number if it is shown with no decimals, and otherwise -1.
	bare := whole
	if f.decimals > 0 {
		bare = -1
	}
	isMillions := bare > 0 && bare%1_000_000 == 0
	var is forms
	switch language {
	case "bo", "dz", "id", "ig", "ja", "jv", "km", "ko", "lo", "ms", "my", "su", "th", "to", "vi", "wo", "yo", "yue", "zh":
	case "ast", "de", "en", "et", "fi", "fy", "gl", "nl", "sv", "sw", "ur", "yi":
		is.one = bare == 1
	case "af", "az", "bg", "ckb", "el", "eo", "eu", "fo", "ha", "hu", "ka", "kk", "ku", "ky", "lb", "ml", "mn", "mr", "nb", "ne", "nn",
		"no", "om", "or", "ps", "rm", "sd", "so", "sq", "ta", "te", "tk", "tr", "ug", "uz", "xh":
		is.one = n == 1
	case "am", "as", "bn", "fa", "gu", "hi", "kn", "zu":
		is.one = whole == 0 || n == 1
	case "ln", "mg", "pa", "ti":
		is.one = n == 0 || n == 1
	case "hy":
		is.one = whole <= 1
	case "si":
		is.one = n == 0 || n == 1 || whole == 0 && fraction == 1
	case "da":
		is.one = n == 1 || n < 0 && whole <= 1
	case "is":
		is.one = ending(n) == 1 || n < 0 && ending(figure{f.decimal, f.fractionDigits()}.fraction()) == 1
	case "fil":
		is.one = f.decimals == 0 && !among(whole%10, 4, 6, 9) || f.decimals > 0 && !among(fraction%10, 4, 6, 9)
	case "ca", "it", "pt-PT":
		is = forms{one: bare == 1, many: isMillions}
	case "es":
		is = forms{one: n == 1, many: isMillions}
	case "fr", "pt":
		is = forms{one: whole <= 1, many: isMillions}
	case "ro":
		is = forms{one: bare == 1, few: bare < 0 || n == 0 || within(n%100, 1, 19)}
	case "ru", "uk":
		is = forms{one: ending(bare) == 1, few: within(ending(bare), 2, 4), many: bare >= 0}
	case "be":
		is = forms{one: ending(n) == 1, few: within(ending(n), 2, 4), many: n >= 0}
	case "pl":
		is = forms{one: bare == 1, few: within(ending(bare), 2, 4), many: bare >= 0}
	case "cs", "sk":
		is = forms{one: bare == 1, few: within(bare, 2, 4), many: bare < 0}
	case "bs", "hr", "sr":
		last := max(ending(bare), ending(fraction))
		is = forms{one: last == 1, few: within(last, 2, 4)}
	case "mk":
		is.one = ending(bare) == 1 || ending(fraction) == 1
	case "sl":
		is = forms{one: bare%100 == 1, two: bare%100 == 2, few: bare < 0 || within(bare%100, 3, 4)}
	case "lt":
		is = forms{one: ending(n) == 1, few: ending(n) > 1, many: fraction != 0}
	case "lv":
		is.zero = ending(n) == 0 || f.decimals == 2 && isTeen(fraction)
		is.one = ending(n) == 1 || fraction%10 == 1
	case "ar":
		is = forms{zero: n == 0, one: n == 1, two: n == 2, few: within(n%100, 3, 10), many: n%100 > 10}
	case "he":
		is = forms{one: bare == 1 || whole == 0 && bare < 0, two: bare == 2}
	case "mt":
		is = forms{one: n == 1, two: n == 2, few: n == 0 || within(n%100, 3, 10), many: isTeen(n)}
	case "cy":
		is = forms{zero: n == 0, one: n == 1, two: n == 2, few: n == 3, many: n == 6}
	case "ga":
		is = forms{one: n == 1, two: n == 2, few: within(n, 3, 6), many: within(n, 7, 10)}
	case "gd":
		is = forms{one: among(n, 1, 11), two: among(n, 2, 12), few: within(n, 3, 19)}
	default:
		return ""
	}
	return is.category()
}

// ordinal gives the category of a rank, in a language that cardinal knows. Most have only one.
func ordinal(language string, f figure) string {
	whole, n := f.whole(), f.exactly()
	last := ending(n)
	var is forms
	switch language {
	case "en":
		is = forms{one: last == 1, two: last == 2, few: last == 3}
	case "fil", "fr", "ga", "hy", "lo", "ms", "ro", "vi":
		is.one = n == 1
	case "sv":
		is.one = last == 1 || last == 2
	case "hu":
		is.one = n == 1 || n == 5
	case "ne":
		is.one = within(n, 1, 4)
	case "it":
		is.many = among(n, 8, 11, 80, 800)
	case "ca":
		is = forms{one: n == 1 || n == 3, two: n == 2, few: n == 4}
	case "be":
		is.few = last == 2 || last == 3
	case "uk":
		is.few = last == 3
	case "mk":
		is = forms{one: ending(whole) == 1, two: ending(whole) == 2, many: within(ending(whole), 7, 8)}
	case "sq":
		is = forms{one: n == 1, many: last == 4}
	case "kk":
		is.many = n > 0 && among(n%10, 0, 6, 9)
	case "tk":
		is.few = n == 10 || among(n%10, 6, 9)
	case "ka":
		is = forms{one: whole == 1, many: whole == 0 || within(whole%100, 2, 20) || among(whole%100, 40, 60, 80)}
	case "az":
		is.one = among(whole%10, 1, 2, 5, 7, 8) || among(whole%100, 20, 50, 70, 80)
		is.few = among(whole%10, 3, 4) || whole%100 == 0 && whole%1000 != 0
		is.many = whole == 0 || whole%10 == 6 || among(whole%100, 40, 60, 90)
	case "mr":
		is = forms{one: n == 1, two: n == 2 || n == 3, few: n == 4}
	case "gu", "hi":
		is = forms{one: n == 1, two: n == 2 || n == 3, few: n == 4, many: n == 6}
	case "as", "bn":
		is = forms{one: among(n, 1, 5, 7, 8, 9, 10), two: n == 2 || n == 3, few: n == 4, many: n == 6}
	case "or":
		is = forms{one: among(n, 1, 5, 7, 8, 9), two: n == 2 || n == 3, few: n == 4, many: n == 6}
	case "cy":
		is = forms{zero: among(n, 0, 7, 8, 9), one: n == 1, two: n == 2, few: n == 3 || n == 4, many: n == 5 || n == 6}
	case "gd":
		is = forms{one: among(n, 1, 11), two: among(n, 2, 12), few: among(n, 3, 13)}
	}
	return is.category()
}
