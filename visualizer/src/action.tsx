import type { ComponentChildren, JSX } from 'preact';

interface Props {
  children: ComponentChildren;
  class?: string;
  title?: string;
  enabled?: boolean;
  onPress: () => unknown;
}

/** The second click of a double click does nothing. `aria-disabled`, because a disabled button loses the focus. */
export function Action({ children, enabled = true, onPress, ...rest }: Props): JSX.Element {
  return (
    <button
      {...rest}
      type="button"
      aria-disabled={!enabled}
      onClick={({ detail }) => enabled && detail < 2 && onPress()}
    >
      {children}
    </button>
  );
}
