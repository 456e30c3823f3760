const STATUSES = {
  invalid: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  too_large: 413,
  key_reused: 422,
  too_many: 429,
  unavailable: 503,
} as const;

/** A request that was not carried out. Its message is for the one who sent it. */
export class Refusal extends Error {
  readonly code: keyof typeof STATUSES;
  readonly status: (typeof STATUSES)[keyof typeof STATUSES];

  constructor(code: Refusal['code'], message: string) {
    super(message);
    this.code = code;
    this.status = STATUSES[code];
  }
}
