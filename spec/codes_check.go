package spec

// Further mistakes in a method.
const (
	MethodModelSettingInvalid Code = "method.model_setting_invalid"
	MethodMockUnsatisfiable   Code = "method.mock_unsatisfiable"
)

// Warnings that only the local checker gives.
const (
	MethodUnused             Code = "method.unused"
	MethodOutcomeUnreachable Code = "method.outcome_unreachable"
	MethodTestConstant       Code = "method.test_constant"
)
