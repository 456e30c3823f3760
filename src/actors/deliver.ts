/** A listener that throws must not take the process down with a motion open, nor starve the other listeners. */
export function deliver<T>(listener: (item: T) => unknown, item: T): void {
  try {
    const returned = listener(item);
    if (returned instanceof Promise) returned.catch(complain);
  } catch (error) {
    complain(error);
  }
}

function complain(error: unknown): void {
  console.error('A Thea listener threw:', error);
}
