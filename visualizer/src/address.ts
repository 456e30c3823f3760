/** What a reload keeps: the token for this tab, the theme, and the place in the address. */

const inHash = (): URLSearchParams => new URLSearchParams(location.hash.slice(1));

export const remembered = (name: 'task' | 'moment' | 'tab'): string | undefined => inHash().get(name) ?? undefined;

let pending: URLSearchParams | undefined;

/** Not at once, since a browser limits how often the address may change. */
export function remember(name: 'task' | 'moment' | 'tab', value: string | number | undefined): void {
  if (!pending)
    setTimeout(() => {
      history.replaceState(null, '', `${location.pathname}#${pending!.toString()}`);
      pending = undefined;
    }, 100);
  pending ??= inHash();
  if (value === undefined) pending.delete(name);
  else pending.set(name, String(value));
}

/** It leaves the address bar, where it would be shared with a link or a screenshot. */
export function takeToken(): string {
  const hash = inHash();
  const given = new URLSearchParams(location.search).get('token') ?? hash.get('token');
  if (given) {
    sessionStorage.setItem('token', given);
    hash.delete('token');
    history.replaceState(null, '', `${location.pathname}#${hash.toString()}`);
  }
  return sessionStorage.getItem('token') ?? '';
}

export function signIn(token: string): void {
  sessionStorage.setItem('token', token.trim());
  location.reload();
}

export function applyTheme(): void {
  const theme = localStorage.getItem('theme');
  if (theme) document.documentElement.dataset.theme = theme;
}

export function switchTheme(): void {
  const theme = localStorage.getItem('theme');
  const dark = theme ? theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  localStorage.setItem('theme', dark ? 'light' : 'dark');
  applyTheme();
}
