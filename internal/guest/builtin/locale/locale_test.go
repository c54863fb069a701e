package locale

import (
	"math/big"
	"strings"
	"testing"
)

// Package parity compares the answers with Node's. The tests here are for what it can't compare.

func TestWhatIsNotExactIsAnError(t *testing.T) {
	for want, options := range map[string]numberOptions{
		`the unit "acre" in "de"`:                 {Locale: "de", Style: "unit", Unit: "acre"},
		`the unit "meter-per-day" in "fr"`:        {Locale: "fr", Style: "unit", Unit: "meter-per-day"},
		`the unit "percent-per-day" in "en"`:      {Locale: "en", Style: "unit", Unit: "percent-per-day", UnitDisplay: "short"},
		`the name of the currency KES in "en-GB"`: {Locale: "en-GB", Style: "currency", Currency: "KES", CurrencyDisplay: "name"},
		`the currency ITL in "it"`:                {Locale: "it", Style: "currency", Currency: "ITL"},
	} {
		options.Data, options.UseNode = options.Locale, "use node"
		if _, err := newNumberFormat(options); err == nil || !strings.HasSuffix(err.Error(), "lacks "+want+"; use node") {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}

func TestAnExponentIsBounded(t *testing.T) {
	f, err := newNumberFormat(numberOptions{Data: "en", digitOptions: digitOptions{MaxSignificant: 1}})
	if err != nil {
		t.Fatal(err)
	}
	if text, err := f.format(0, "1e-999999999"); err == nil {
		t.Errorf("got %d bytes and no error", len(text))
	}
}

// FuzzRounding checks the reading and the rounding of decimals against math/big.
func FuzzRounding(f *testing.F) {
	f.Add("-1.005", int8(-2), uint8(0))
	f.Add("99999.96e-1", int8(-1), uint8(3))
	f.Add(".00049", int8(0), uint8(5))
	f.Fuzz(func(t *testing.T, text string, power int8, choice uint8) {
		d, ok := parseDecimal(text)
		if !ok || d.point < -400 || d.point > 400 {
			return
		}
		increments := []int{1, 2, 5, 25, 250, 5000}
		increment := increments[int(choice)%len(increments)]
		step := decimal{digits: "1", point: int(power) + 1}.rational()
		step.Mul(step, big.NewRat(int64(increment), 1))
		exact, ok := new(big.Rat).SetString(text)
		if !ok {
			t.Fatalf("%q was taken for a number", text)
		}
		steps := exact.Quo(exact, step)
		steps.Add(steps, big.NewRat(1, 2))
		want := step.Mul(step, new(big.Rat).SetInt(new(big.Int).Div(steps.Num(), steps.Denom())))
		if got := d.rounded(int(power), increment, "halfCeil").rational(); got.Cmp(want) != 0 {
			t.Errorf("%s to %de%d gives %s, want %s", text, increment, power, got, want)
		}
	})
}

func (d decimal) rational() *big.Rat {
	r, _ := new(big.Rat).SetString(d.between(max(d.point, 1), 0) + "." + d.between(0, -d.fractionDigits()))
	if d.negative {
		r.Neg(r)
	}
	return r
}
