// Package metrics counts what the service does, for Prometheus. No label names a stack or a VM.
package metrics

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"seedd/internal/report/event"
	"seedd/internal/report/wire"
	"seedd/internal/service/jobs"
)

// Metrics is a jobs.Observer, and serves what it has counted.
type Metrics struct {
	http.Handler
	registry    *prometheus.Registry
	staleTokens prometheus.Gauge

	requests, jobs, vms, retries          *prometheus.CounterVec
	requestTime, waitTime, runTime, stage *prometheus.HistogramVec
}

// New starts every count at zero.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help, label string, buckets []float64) *prometheus.HistogramVec {
		opts := prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}
		return promauto.With(registry).NewHistogramVec(opts, []string{label})
	}
	long := []float64{.1, .25, .5, 1, 2.5, 5, 10, 30, 60, 180, 600, 1800}
	return &Metrics{
		Handler:  promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}),
		registry: registry,
		staleTokens: promauto.With(registry).NewGauge(prometheus.GaugeOpts{
			Name: "seedd_tokens_file_broken", Help: "1 if the last reading of the tokens file failed.",
		}),
		requests: counter("seedd_http_requests_total", "API requests.", "route", "status"),
		jobs:     counter("seedd_jobs_total", "Jobs that ended on this replica.", "kind", "state"),
		vms:      counter("seedd_vms_total", "VMs and seeds that jobs worked on.", "result"),
		retries:  counter("seedd_retries_total", "Steps that failed and were tried again."),
		requestTime: histogram("seedd_http_request_seconds", "Time to answer an API request.", "route",
			prometheus.DefBuckets),
		waitTime: histogram("seedd_job_wait_seconds", "Time from a job's acceptance to its start.", "kind", long),
		runTime:  histogram("seedd_job_run_seconds", "Time from a job's start to its end.", "kind", long),
		stage:    histogram("seedd_stage_seconds", "Time that a VM spent in a stage.", "stage", long),
	}
}

// Request counts an answered request. route is a pattern, never a path.
func (m *Metrics) Request(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.requestTime.WithLabelValues(route).Observe(took.Seconds())
}

// TokensRead notes how the reading of the tokens file went.
func (m *Metrics) TokensRead(ok bool) {
	if ok {
		m.staleTokens.Set(0)
	} else {
		m.staleTokens.Set(1)
	}
}

// Started implements jobs.Observer.
func (m *Metrics) Started(job jobs.Job) event.Sink {
	if job.Attempts == 1 {
		m.waitTime.WithLabelValues(string(job.Kind)).Observe(job.Started.Sub(job.Created).Seconds())
	}
	var entered sync.Map // VM to the event that began its stage
	return func(e event.Event) {
		var before any
		switch e.Kind {
		case event.Retrying:
			m.retries.WithLabelValues().Inc()
		case event.Entered:
			before, _ = entered.Swap(e.VM, e)
		case event.Done:
			before, _ = entered.LoadAndDelete(e.VM)
			m.vms.WithLabelValues(string(e.Result)).Inc()
		}
		if began, ok := before.(event.Event); ok {
			m.stage.WithLabelValues(string(began.Stage)).Observe(e.Time.Sub(began.Time).Seconds())
		}
	}
}

// Ended implements jobs.Observer.
func (m *Metrics) Ended(job jobs.Job) {
	m.jobs.WithLabelValues(string(job.Kind), string(job.State)).Inc()
	if !job.Started.IsZero() {
		m.runTime.WithLabelValues(string(job.Kind)).Observe(job.Finished.Sub(job.Started).Seconds())
	}
}

// Watch adds what all replicas share, which is read at each scrape.
func (m *Metrics) Watch(queue *jobs.Queue, troubles func(context.Context) ([]wire.Trouble, error)) {
	open := prometheus.NewDesc("seedd_open_jobs", "Jobs that have not ended, on all replicas.", []string{"state"}, nil)
	m.registry.MustRegister(gauges{open, func(ctx context.Context) (map[string]int, error) {
		queued, running, err := queue.Count(ctx)
		return map[string]int{string(jobs.Queued): queued, string(jobs.Running): running}, err
	}})
	troubled := prometheus.NewDesc("seedd_watch_troubles", "Watched files that need a person.", []string{"kind"}, nil)
	m.registry.MustRegister(gauges{troubled, func(ctx context.Context) (map[string]int, error) {
		all, err := troubles(ctx)
		counts := map[string]int{string(wire.Broken): 0, string(wire.JobFailed): 0, string(wire.Drifted): 0}
		for _, trouble := range all {
			counts[string(trouble.Kind)]++
		}
		return counts, err
	}})
}

// gauges collects one gauge for each value of a label.
type gauges struct {
	desc *prometheus.Desc
	read func(context.Context) (map[string]int, error)
}

func (g gauges) Describe(out chan<- *prometheus.Desc) { out <- g.desc }

func (g gauges) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	counts, err := g.read(ctx)
	if err != nil {
		out <- prometheus.NewInvalidMetric(g.desc, err)
		return
	}
	for label, count := range counts {
		out <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, float64(count), label)
	}
}
