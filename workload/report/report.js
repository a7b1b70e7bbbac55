// What is chosen on the page: the graph, the task and the search.
"use strict";

const FIRST_ROWS = 10;
const MORE_ROWS = 200;

class Report {
  constructor(data) {
    this.data = data;
    this.chart = new Chart(byId("heap"));
    followPointer(this.chart, (step) => this.chooseStep(step));
    followKeys(this.chart, () => this.reset());
    this.followControls();
    this.followTheme();
    new ResizeObserver(() => this.chart.redraw(false)).observe(this.chart.canvas);
    new ResizeObserver(() => drawDepths(this.heap.graph, data.slot)).observe(byId("depth-chart"));
    const heaps = data.graphs.map((graph) => Number(graph.sizes.heap));
    this.chooseGraph(heaps.indexOf(heaps.reduce((a, b) => Math.max(a, b))));
    this.showTitle();
    showTotal(data);
    showUncounted(data);
    showAdvice(data, this.heap);
    new Breakdown(data, this.heap);
  }

  showTitle() {
    const {graphs, version} = this.data;
    byId("title").textContent = visible([...new Set(graphs.map(({name}) => name))].join(", "));
    document.title = `${byId("title").textContent} – Slotwise`;
    byId("version").textContent = version;
  }

  followControls() {
    const [graphs, search] = [byId("graph"), byId("search")];
    this.data.graphs.forEach((graph) => graphs.add(new Option(visible(graph.label))));
    graphs.hidden = graphs.length === 1;
    graphs.onchange = () => this.chooseGraph(graphs.selectedIndex);
    search.oninput = () => this.select();
    search.onkeydown = (event) => event.key === "Enter" && this.found?.length > 0 && this.chart.zoomTo(this.found[0]);
    byId("more").onclick = () => this.list(this.listed + MORE_ROWS);
    document.onkeydown = (event) => {
      if (event.key === "/" && event.target !== search) {
        event.preventDefault();
        search.focus();
      }
    };
  }

  followTheme() {
    const {classList} = document.documentElement;
    const system = matchMedia("(prefers-color-scheme: dark)");
    const setDark = (dark) => {
      classList.toggle("dark", dark);
      this.chart.restyle();
    };
    classList.toggle("dark", system.matches);
    system.onchange = () => setDark(system.matches);
    byId("theme").onclick = () => setDark(!classList.contains("dark"));
  }

  chooseGraph(index) {
    const graph = this.data.graphs[index];
    this.heap = new Heap(graph);
    byId("graph").selectedIndex = index;
    byId("mode-note").textContent = graph.mode === "tight" ? "" :
      `In ${graph.mode} mode tasks may run in other orders than this one, so some gaps are not free.`;
    showFigures(graph);
    showDepths(graph, this.data.slot);
    showSlot(this.data, index, (other) => this.chooseGraph(other));
    this.reset();
  }

  reset() {
    this.chart.show(this.heap);
    this.step = this.heap.peak;
    this.select();
  }

  chooseStep(step) {
    this.step = step;
    byId("search").value = "";
    this.select();
  }

  select() {
    const {heap, step} = this;
    const text = this.text = byId("search").value.trim();
    this.alive = heap.aliveAt(step);
    this.found = text === "" ? null : heap.find(text);
    this.chart.mark(step, this.alive, this.found);
    const when = step === heap.peak ? "at the peak" : `at task ${grouped(step)}`;
    byId("alive-legend").textContent = `alive ${when}`;
    byId("list-title").textContent = this.found ? `${counted(this.found.length, "tensor")} found` : `Alive ${when}`;
    byId("list-note").textContent = this.found
      ? "Click one to zoom to it."
      : `${rounded(heap.live[step])} in ${counted(this.alive.length, "tensor")} during “${heap.taskName(step)}”`;
    this.list(FIRST_ROWS);
  }

  list(count) {
    const {heap, chart, found} = this;
    const rows = found ?? this.alive;
    this.listed = count;
    showTensors(heap, rows.subarray(0, count), this.text, found ? heap.size : heap.live[this.step], (row) => {
      chart.zoomTo(row);
      chart.canvas.scrollIntoView({block: "nearest"});
    });
    byId("more").hidden = rows.length <= count;
  }
}

const report = new Report(JSON.parse(byId("data").textContent));
