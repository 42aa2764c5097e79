// Package emit holds the tests that all emitters share: probes of every operation, compared with its definition.
package emit
