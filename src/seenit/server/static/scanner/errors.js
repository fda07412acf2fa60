/** A failure, in one sentence. `status` is HTTP's, or 0 if no answer came, or undefined if none was sought. */
export class SeenitError extends Error {
  name = "SeenitError";

  constructor(message, status) {
    super(message);
    this.status = status;
  }
}
