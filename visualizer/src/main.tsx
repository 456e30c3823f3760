import { render } from 'preact';
import { applyTheme } from './address.ts';
import { App } from './app.tsx';
import { Connection } from './connection.ts';
import './styles/theme.css';
import './styles/frame.css';
import './styles/console.css';
import './styles/timeline.css';
import './styles/chart.css';
import './styles/panels.css';
import './styles/narrow.css';
import './styles/points.css';

applyTheme();
render(<App connection={new Connection()} />, document.querySelector('#app')!);
