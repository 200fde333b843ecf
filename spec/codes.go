package spec

// A Code names a kind of problem. It is an error, so that
// errors.Is(err, spec.RunNotFound) reads as it should.
type Code string

func (c Code) Error() string { return string(c) }

// The client's own refusals and failures. A server never sends these.
const (
	ClientArgumentInvalid       Code = "client.argument_invalid"
	ClientFileUnreadable        Code = "client.file_unreadable"
	ClientWriteFailed           Code = "client.write_failed"
	ClientTargetExists          Code = "client.target_exists"
	ClientWorkspaceBusy         Code = "client.workspace_busy"
	ClientNotConfigured         Code = "client.not_configured"
	ClientUnreachable           Code = "client.unreachable"
	ClientTimeout               Code = "client.timeout"
	ClientResponseUnreadable    Code = "client.response_unreadable"
	ClientOutcomeUnknown        Code = "client.outcome_unknown"
	ClientLinkRefused           Code = "client.link_refused"
	ClientDownloadLimitExceeded Code = "client.download_limit_exceeded"
	ClientAborted               Code = "client.aborted"
)

// A request that cannot be served as it stands.
const (
	RequestMalformed           Code = "request.malformed"
	RequestInvalid             Code = "request.invalid"
	RequestUnsupported         Code = "request.unsupported"
	RequestNotFound            Code = "request.not_found"
	RequestMethodNotAllowed    Code = "request.method_not_allowed"
	RequestTooLarge            Code = "request.too_large"
	RequestPipeNotFound        Code = "request.pipe_not_found"
	RequestPipeUnspecified     Code = "request.pipe_unspecified"
	RequestPipeAmbiguous       Code = "request.pipe_ambiguous"
	RequestBlobsMissing        Code = "request.blobs_missing"
	RequestIdempotencyConflict Code = "request.idempotency_conflict"
	RequestIdempotencyKeyInUse Code = "request.idempotency_key_in_use"
)

// The caller's key and account.
const (
	AuthMissingCredential Code = "auth.missing_credential"
	AuthInvalidCredential Code = "auth.invalid_credential"
	AuthCredentialExpired Code = "auth.credential_expired"
	AuthForbidden         Code = "auth.forbidden"
	AccountRateLimited    Code = "account.rate_limited"
	AccountQuotaExhausted Code = "account.quota_exhausted"
)

// Mistakes in a method, and warnings about one.
const (
	MethodInvalid                    Code = "method.invalid"
	MethodPackageInvalid             Code = "method.package_invalid"
	MethodNotFound                   Code = "method.not_found"
	MethodFetchFailed                Code = "method.fetch_failed"
	MethodNotRunnable                Code = "method.not_runnable"
	MethodSyntax                     Code = "method.syntax"
	MethodSchemaViolation            Code = "method.schema_violation"
	MethodIdentifierInvalid          Code = "method.identifier_invalid"
	MethodPipeTypeInvalid            Code = "method.pipe_type_invalid"
	MethodOptionalMarkerInvalid      Code = "method.optional_marker_invalid"
	MethodBindingStepInvalid         Code = "method.binding_step_invalid"
	MethodNameConflict               Code = "method.name_conflict"
	MethodInputUndeclared            Code = "method.input_undeclared"
	MethodInputUnused                Code = "method.input_unused"
	MethodPipeNotExported            Code = "method.pipe_not_exported"
	MethodDependencyMissing          Code = "method.dependency_missing"
	MethodDependencyInvalid          Code = "method.dependency_invalid"
	MethodSignatureMismatch          Code = "method.signature_mismatch"
	MethodConceptUnresolved          Code = "method.concept_unresolved"
	MethodConceptInvalid             Code = "method.concept_invalid"
	MethodCycle                      Code = "method.cycle"
	MethodTemplatePrivateName        Code = "method.template_private_name"
	MethodOptionalUnhandled          Code = "method.optional_unhandled"
	MethodResourceMissing            Code = "method.resource_missing"
	MethodTemplateInvalid            Code = "method.template_invalid"
	MethodPipeUnresolved             Code = "method.pipe_unresolved"
	MethodInputConceptMismatch       Code = "method.input_concept_mismatch"
	MethodOutputConceptMismatch      Code = "method.output_concept_mismatch"
	MethodOutputMultiplicityMismatch Code = "method.output_multiplicity_mismatch"
	MethodFieldPathUnresolved        Code = "method.field_path_unresolved"
	MethodWiringInvalid              Code = "method.wiring_invalid"
	MethodFunctionInvalid            Code = "method.function_invalid"
	MethodOptionalForceRedundant     Code = "method.optional_force_redundant"
	MethodInputPresenceVacuous       Code = "method.input_presence_vacuous"
	MethodHintInvalid                Code = "method.hint_invalid"
)

// A run's inputs.
const (
	InputUnexpected          Code = "input.unexpected"
	InputMissing             Code = "input.missing"
	InputInvalid             Code = "input.invalid"
	InputWrongConcept        Code = "input.wrong_concept"
	InputWrongMultiplicity   Code = "input.wrong_multiplicity"
	InputFileUnreadable      Code = "input.file_unreadable"
	InputFileTypeUnsupported Code = "input.file_type_unsupported"
	InputTooLarge            Code = "input.too_large"
	InputReferenceNotFound   Code = "input.reference_not_found"
	InputURLUnreachable      Code = "input.url_unreachable"
)

// A step that failed.
const (
	PipeTemplateRenderFailed   Code = "pipe.template_render_failed"
	PipeTemplateBudgetExceeded Code = "pipe.template_budget_exceeded"
	PipeConditionUnmatched     Code = "pipe.condition_unmatched"
	PipeConditionRefused       Code = "pipe.condition_refused"
	PipeOutputInvalid          Code = "pipe.output_invalid"
	PipeOutputMultiplicity     Code = "pipe.output_multiplicity"
	PipeStackOverflow          Code = "pipe.stack_overflow"
	PipeForcedInputAbsent      Code = "pipe.forced_input_absent"
	PipeInputUnresolved        Code = "pipe.input_unresolved"
	PipeBindingFailed          Code = "pipe.binding_failed"
	PipeFunctionRaised         Code = "pipe.function_raised"
	PipeFunctionTimedOut       Code = "pipe.function_timed_out"
	PipePromptEmpty            Code = "pipe.prompt_empty"
)

// Models and their providers.
const (
	ModelUnknown               Code = "model.unknown"
	ModelUnspecified           Code = "model.unspecified"
	ModelUnavailable           Code = "model.unavailable"
	ModelCapabilityUnsupported Code = "model.capability_unsupported"
	ModelContextExceeded       Code = "model.context_exceeded"
	ModelOutputTruncated       Code = "model.output_truncated"
	ModelOutputSchemaMismatch  Code = "model.output_schema_mismatch"
	ModelContentRefused        Code = "model.content_refused"
	ModelNoResult              Code = "model.no_result"
	ProviderRateLimited        Code = "provider.rate_limited"
	ProviderUnavailable        Code = "provider.unavailable"
	ProviderTimeout            Code = "provider.timeout"
	ProviderFailed             Code = "provider.failed"
	ProviderResponseInvalid    Code = "provider.response_invalid"
	ProviderCredentialRefused  Code = "provider.credential_refused"
	ProviderQuotaExhausted     Code = "provider.quota_exhausted"
)

// A run as a whole.
const (
	RunNotFound    Code = "run.not_found"
	RunNotFinished Code = "run.not_finished"
	RunFailed      Code = "run.failed"
	RunCancelled   Code = "run.cancelled"
	RunLost        Code = "run.lost"
	RunInterrupted Code = "run.interrupted"
	RunCapReached  Code = "run.cap_reached"
)

// The guards.
const (
	SecurityTemplateRefused Code = "security.template_refused"
	SecurityCodeUntrusted   Code = "security.code_untrusted"
	SecurityAddressRefused  Code = "security.address_refused"
)

// The runner itself.
const (
	RuntimeUnexpected    Code = "runtime.unexpected"
	RuntimeUnavailable   Code = "runtime.unavailable"
	RuntimeUnsupported   Code = "runtime.unsupported"
	RuntimeMisconfigured Code = "runtime.misconfigured"
)

// The catalog.
const (
	CatalogNotFound       Code = "pipelex.catalog.not_found"
	CatalogNotPublished   Code = "pipelex.catalog.not_published"
	CatalogUpdateConflict Code = "pipelex.catalog.update_conflict"
)

// A server's files and its one organization.
const (
	StorageNotFound      Code = "pipelex.storage.not_found"
	ArchiveTooLarge      Code = "pipelex.files.archive_too_large"
	OrganizationNotFound Code = "pipelex.org.not_found"
)
