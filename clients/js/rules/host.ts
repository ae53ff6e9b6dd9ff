// The one way out of the interpreter.

const engine = globalThis as unknown as {
  $host(name: string, values: unknown[]): never;
  $Refusal: new (reason: string) => Error;
};

/** Calls one of the functions `F`, which the engine has. */
export type Host<F> = <N extends keyof F>(
  name: N,
  values: F[N] extends (...values: infer A) => unknown ? A : never,
) => F[N] extends (...values: never) => infer R ? R : never;

/** The engine's functions, as those that `F` lists. Which it has depends on what it has called. */
export const hostOf = <F>(): Host<F> => engine.$host as Host<F>;

/** What `refuse` throws, as do the methods that can refuse. */
export const Refusal = engine.$Refusal;

/** Ends a handler, and undoes all that it did. For a command, the player is told the reason. */
export function refuse(reason: string): never {
  throw new Refusal(reason);
}
