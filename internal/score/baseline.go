package score

import "math"

// A Comparison sets a report against an earlier one of the same cases.
type Comparison struct {
	Fixed, Regressed []Change
	// Compared counts the cases that both have with the same inputs; Better and Worse those with more and fewer right values.
	Compared, Better, Worse int
	// P is the chance of so uneven a split if the two were equally good: the two-sided sign test.
	P float64
}

// A Change names the fields of a case that became right, or wrong.
type Change struct {
	Case   string   `json:"case"`
	Fields []string `json:"fields"`
}

// Significant reports whether the difference is too large to put down to noise.
func (c *Comparison) Significant() bool { return c.P < 0.05 }

// Against compares the report with a baseline's.
func (r *Report) Against(baseline *Report) *Comparison {
	earlier := map[string]caseScore{}
	for _, c := range baseline.cases {
		earlier[c.name] = c
	}
	comparison := &Comparison{Fixed: []Change{}, Regressed: []Change{}}
	for _, now := range r.cases {
		then, found := earlier[now.name]
		if !found || then.digest != now.digest {
			continue
		}
		fixed, regressed, gain := Change{Case: now.name}, Change{Case: now.name}, 0.0
		for i, field := range now.fields {
			change := share(field) - share(then.fields[i])
			if gain += change; change > 0 {
				fixed.Fields = append(fixed.Fields, field.Field)
			} else if change < 0 {
				regressed.Fields = append(regressed.Fields, field.Field)
			}
		}
		if fixed.Fields != nil {
			comparison.Fixed = append(comparison.Fixed, fixed)
		}
		if regressed.Fields != nil {
			comparison.Regressed = append(comparison.Regressed, regressed)
		}
		if comparison.Compared++; gain > 1e-9 {
			comparison.Better++
		} else if gain < -1e-9 {
			comparison.Worse++
		}
	}
	comparison.P = signTest(comparison.Better, comparison.Worse)
	return comparison
}

func share(s FieldScore) float64 { return float64(s.Passed) / float64(s.Total) }

func signTest(a, b int) float64 {
	logFactorial := func(n int) float64 {
		value, _ := math.Lgamma(float64(n + 1))
		return value
	}
	n, tail := a+b, 0.0
	for k := range min(a, b) + 1 {
		tail += math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) - float64(n)*math.Ln2)
	}
	return min(1, 2*tail)
}
