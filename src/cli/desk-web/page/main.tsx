import { render } from 'preact';
import { enter } from './api.js';
import { App } from './app.js';
import './base.css';
import './layout.css';
import './content.css';
import './board.css';

// If the link was used already, the secret from that time may still do. If not, the page says so.
await enter().catch(() => {});
render(<App />, document.body);
