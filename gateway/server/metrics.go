package server

import (
	"context"
	"math"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"claw/audit"
	"claw/gateway/app"
	"claw/policies/call"
)

// metrics hold counts and times, and no text of any call.
type metrics struct {
	handler            http.Handler
	decisions, records *prometheus.CounterVec
	failures           prometheus.Counter
	appends            prometheus.Histogram
	requests           *prometheus.HistogramVec
}

func newMetrics(live *app.Live) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with, seconds := promauto.With(registry), prometheus.ExponentialBuckets(0.0005, 2, 15)
	m := &metrics{
		handler:   promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}),
		decisions: with.NewCounterVec(prometheus.CounterOpts{Name: "claw_decisions_total", Help: "Recorded decisions."}, []string{"decision"}),
		records:   with.NewCounterVec(prometheus.CounterOpts{Name: "claw_audit_records_total", Help: "Records, alarms among them."}, []string{"event"}),
		failures:  with.NewCounter(prometheus.CounterOpts{Name: "claw_audit_failures_total", Help: "Appends that failed."}),
		appends:   with.NewHistogram(prometheus.HistogramOpts{Name: "claw_audit_append_seconds", Help: "The time to get a record on disk.", Buckets: seconds}),
		requests:  with.NewHistogramVec(prometheus.HistogramOpts{Name: "claw_http_request_seconds", Help: "Requests, with any wait for a person.", Buckets: seconds}, []string{"code"}),
	}
	for _, verdict := range []call.Verdict{call.Allow, call.RequireApproval, call.Deny} { // an increase needs a zero before it
		m.decisions.WithLabelValues(verdict.String())
	}
	m.records.WithLabelValues(audit.EventAlarm)
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "claw_policy_problem", Help: "1 while the latest policy or bundle is not in force."}, func() float64 {
		_, err := live.Gateway()
		return map[bool]float64{true: 1}[err != nil || live.Problem() != ""]
	})
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "claw_database_problem", Help: "1 while the database does not answer."}, func() float64 {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		return map[bool]float64{true: 1}[live.DB.Exists() && live.DB.Ping(ctx) != nil]
	})
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "claw_pending_requests", Help: "Requests that wait for a person, on all gateways."}, func() float64 {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		n, err := live.Desk().Waiting(ctx)
		if err != nil {
			return math.NaN()
		}
		return float64(n)
	})
	return m
}

func (m *metrics) appended(entries []audit.Entry, took time.Duration, err error) {
	if m.appends.Observe(took.Seconds()); err != nil {
		m.failures.Inc()
		return
	}
	for _, entry := range entries {
		if m.records.WithLabelValues(entry.Event).Inc(); entry.Event == audit.EventDecision {
			m.decisions.WithLabelValues(entry.Verdict.String()).Inc()
		}
	}
}
