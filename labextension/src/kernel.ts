/** Requests to `dltriage.shell.lab`. They are silent executions, so that they wait their turn and can be interrupted. */

import type { Kernel } from '@jupyterlab/services';

import { Bundle, REPLY } from './report';

export interface Reply {
  progress?: string;
  card?: Bundle;
  message?: string;
  problem?: string;
  markdown?: string;
  live?: string | null;
  cell_id?: string | null;
}

export class NoPackage extends Error {}

const ATTEMPTS = 3;

export async function ask(
  kernel: Kernel.IKernelConnection,
  request: object,
  onReply: (reply: Reply) => void = () => undefined
): Promise<Reply> {
  const escaped = JSON.stringify(request).replace(
    /[\u007f-\uffff]/g,
    unit => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`
  );
  // JSON's spelling of an ASCII string is also Python's.
  const code = `__import__("importlib").import_module("dltriage.shell.lab").serve(${JSON.stringify(escaped)})`;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const whole: Reply = {};
    const future = kernel.requestExecute({
      // An error of ours must not become the notebook's last error.
      code: `if __import__("importlib.util").util.find_spec("dltriage"): ${code}`,
      silent: true,
      store_history: false,
      stop_on_error: false
    });
    let isAnswered = false;
    future.onIOPub = message => {
      const reply = (message.content as Partial<Bundle>).data?.[REPLY] as Reply | undefined;
      if (reply) {
        isAnswered = true;
        Object.assign(whole, reply);
        onReply(reply);
      }
    };
    const { content } = await future.done;
    if (content.status === 'error') {
      throw new Error(`${content.ename}: ${content.evalue}`);
    }
    if (content.status === 'ok') {
      if (!isAnswered) {
        throw new NoPackage();
      }
      return whole;
    }
    // A cell before it failed, and the kernel dropped its queue.
    await new Promise(resume => setTimeout(resume, 200));
  }
  throw new Error('The kernel dropped the request.');
}

export async function isPython(kernel: Kernel.IKernelConnection): Promise<boolean> {
  return (await kernel.info).implementation === 'ipython';
}
